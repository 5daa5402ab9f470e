package apiserver

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/storage/backup"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
)

func backupCommand() *cobra.Command {
	var dataDir string
	command := &cobra.Command{Use: "snapshot", Short: "Back up and restore the configs"}
	addDataDirFlag(command.PersistentFlags(), &dataDir)
	command.AddCommand(&cobra.Command{
		Use: "save", Short: "Write a backup of the running server to standard output", Args: cobra.NoArgs, SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) error {
			return backup.Save(command.Context(), dataDir, command.OutOrStdout())
		},
	}, &cobra.Command{
		Use: "restore", Short: "Restore a backup from standard input: at the next start on the embedded etcd, and at once on other stores", Args: cobra.NoArgs, SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) error {
			return backup.Restore(command.Context(), dataDir, command.InOrStdin(), command.ErrOrStderr())
		},
	}, showCommand())
	return command
}

func showCommand() *cobra.Command {
	options := NewOptions()
	command := &cobra.Command{
		Use: "show [NAMESPACE[/NAME]]...", Short: "Print the configs of a backup from standard input as YAML, ready to apply", SilenceUsage: true,
		RunE: func(command *cobra.Command, selectors []string) error {
			backend, err := options.standaloneBackend()
			if err != nil {
				return err
			}
			content, err := backup.Read(command.Context(), command.InOrStdin(), backend)
			if err != nil {
				return err
			}
			return backup.Show(command.OutOrStdout(), content.Configs, selectors)
		},
	}
	etcd, flags := options.Recommended.Etcd, command.Flags()
	flags.StringVar(&etcd.StorageConfig.Prefix, "etcd-prefix", etcd.StorageConfig.Prefix, "That flag of the server that saved the backup.")
	flags.StringVar(&etcd.EncryptionProviderConfigFilepath, "encryption-provider-config", "", "That flag of the server that saved the backup.")
	return command
}

// backupSocket returns the zero Socket for the embedded etcd, because there the commands work on the data folder itself.
func (o *Options) backupSocket(ctx context.Context) (*backup.Socket, error) {
	if o.storeKind() == handover.Embedded {
		return &backup.Socket{}, backup.Withdraw(o.DataDir)
	}
	socket, err := backup.Announce(o.DataDir)
	if err != nil {
		// These stores can serve without a data folder.
		klog.FromContext(ctx).Info("The snapshot commands need a writable --data-dir, and will not find this server", "reason", err)
		return &backup.Socket{}, nil
	}
	return socket, nil
}
